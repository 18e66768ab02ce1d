name: Test, build and publish

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make test

  # The library needs neither Make nor the book.
  library:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    env:
      OMP_NUM_THREADS: 1
      OPENBLAS_NUM_THREADS: 1
    steps:
      - run: git config --global core.autocrlf false # the tests' files are read byte for byte
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install --constraint requirements.lock --editable ".[dev]"
      - run: python -m pytest --numprocesses=auto --dist=loadfile --ignore=tests/book --ignore=tests/site

  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make check
        env:
          CHROMIUM: google-chrome

  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make data
      - run: make verify

  # What is published has all the trials, and every data set that can be downloaded.
  book:
    if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make data
      - run: make book PROFILE=full JOBS=4
        env:
          BOOK_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
          BOOK_BRANCH: ${{ github.event.repository.default_branch }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/full/_build/html
      - uses: actions/upload-artifact@v7
        with:
          name: notebooks
          path: _build/full/notebooks

  # In the repository's settings, choose "GitHub Actions" as the source of Pages.
  publish:
    needs: [test, check, verify, book]
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5

  # Colab and Binder open notebooks from a branch. This one holds the latest build and no history.
  notebooks:
    needs: publish
    runs-on: ubuntu-latest
    concurrency: notebooks
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: notebooks
      - name: Replace the branch "notebooks"
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet --initial-branch=notebooks
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add --all
          git commit --quiet --message "Build the notebooks of $GITHUB_SHA"
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" notebooks
