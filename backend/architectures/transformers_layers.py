"""What the reference engine has to know of layer classes that a family defines for itself in transformers."""

# Subclasses of `nn.Linear` that compute the same as it does. Others do not, and must not become int8.
PLAIN_LINEAR_CLASSES = frozenset({"FalconLinear"})
