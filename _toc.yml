format: jb-book
root: book/index
parts:
  - caption: Before you start
    chapters:
      - file: book/0-start/course
      - file: book/0-start/notation
  - caption: The problem
    numbered: 1
    chapters:
      - file: book/1-problem/why-counting-fails
      - file: book/1-problem/distributions-as-points
      - file: book/1-problem/mmd-estimator
      - file: book/1-problem/other-approaches
  - caption: The guarantees
    numbered: 1
    chapters:
      - file: book/2-guarantees/tail-bounds
      - file: book/2-guarantees/lemma-1
      - file: book/2-guarantees/lemma-2
      - file: book/2-guarantees/theorem-1
  - caption: Learning the kernel
    numbered: 1
    chapters:
      - file: book/3-learning/learning-the-weights
      - file: book/3-learning/learning-the-program
      - file: book/3-learning/learning-the-cuts
      - file: book/3-learning/learning-the-oracle
      - file: book/3-learning/learning-the-eigenvalue
      - file: book/3-learning/learning-the-solver
      - file: book/3-learning/learning-in-practice
      - file: book/3-learning/learning-the-widths
  - caption: The experiments
    numbered: 1
    chapters:
      - file: book/4-experiments/protocol
      - file: book/4-experiments/varying-ratio
      - file: book/4-experiments/varying-size
      - file: book/4-experiments/kernel-selection
      - file: book/4-experiments/when-learning-helps
      - file: book/4-experiments/what-reproduced
  - caption: The slides
    numbered: 1
    chapters:
      - file: book/5-slides/generalized-mmd
      - file: book/5-slides/estimating-the-supremum
      - file: book/5-slides/two-sample-test
      - file: book/5-slides/strings-and-graphs
      - file: book/5-slides/phi-divergences
      - file: book/5-slides/other-uses
      - file: book/5-slides/kernels-and-classifiers
  - caption: Beyond the papers
    numbered: 1
    chapters:
      - file: book/6-beyond/measured-variances
      - file: book/6-beyond/sharper-bounds
      - file: book/6-beyond/certified-intervals
      - file: book/6-beyond/better-estimator
      - file: book/6-beyond/error-bars
      - file: book/6-beyond/drift
      - file: book/6-beyond/audits
      - file: book/6-beyond/pooling
  - caption: The manual
    numbered: 1
    chapters:
      - file: book/7-manual/your-own-data
      - file: book/7-manual/your-own-model
      - file: book/7-manual/speed-and-scale
      - file: book/7-manual/command-line
      - file: book/7-manual/tables
      - file: book/7-manual/safeguards
      - file: book/7-manual/api
  - caption: Reference
    chapters:
      - file: book/8-reference/glossary
      - file: book/8-reference/paper-map
      - file: book/8-reference/audit-files
      - file: book/8-reference/errata
      - file: book/8-reference/data-sets
      - file: book/8-reference/reproducing
      - file: book/8-reference/bibliography
