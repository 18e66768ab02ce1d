title: Estimating class ratios with kernel mean embeddings
author: The mmdlib developers
copyright: "2026"

# Once the repository's address is set, every page links to its source, and chapters offer Colab and
# Binder. The Pages workflow sets it by itself, through BOOK_REPOSITORY and BOOK_BRANCH.
repository:
  url: ""
  branch: main

exclude_patterns: [".*"]
bibtex_bibfiles: [book/references.bib]

# Make executes the chapters with papermill, and book/_ext/executed.py hands them to Sphinx.
execute:
  execute_notebooks: "off"
  stderr_output: error

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath, smartquotes]

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_proof
    - sphinx-mathjax-offline
  local_extensions:
    executed: book/_ext
    notebooks: book/_ext
    pictures: book/_ext
    sources: book/_ext
    statements: book/_ext
    terms: book/_ext
  recursive_update: true
  config:
    language: en
    include_patterns: ["book/*.py", "book/[0-9]-*/*.md", "book/[0-9]-*/*.py"]
    nb_custom_formats:
      .py: [nbformat.reads, {as_version: 4}]
    nb_merge_streams: true
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    autodoc_typehints: none
    autodoc_member_order: bysource
    toc_object_entries_show_parents: hide
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    copybutton_exclude: .gp, .go, .gt, .gr  # the prompts and the output of a session
    copybutton_selector: "div.highlight pre:not(.cell_output *)"
    html_use_index: false
    html_domain_indices: false
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [[fit.js, {defer: defer}]]
    html_theme_options:
      navbar_persistent: []  # otherwise there are two search bars, and the phone menu stays shut
