"""Signs that well-formed input is not what was meant."""
