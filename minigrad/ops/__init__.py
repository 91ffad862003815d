"""The ops. Each is one class: type rule, shape rule, gradient, NumPy meaning and lowering.

Beside each class is the function that users call, which ``minigrad.tensor`` exports.
"""
