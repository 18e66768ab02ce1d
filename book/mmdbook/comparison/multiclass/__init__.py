"""A published benchmark: QuaPy's UCI multiclass sets, with up to 25,000 labelled rows.

The protocol and the errors are from P. González, O. Pérez-Mon and J. J. del Coz,
"Stabilizing EM-Based Quantification under Label Shift", LQ 2025. The file holds the mean absolute
errors in the results table of their talk, github.com/pglez82/emq-stabilization at 8d35949995.
"""
