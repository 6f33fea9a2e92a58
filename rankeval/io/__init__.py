"""An input's bytes, wherever they are and however they are packed."""
