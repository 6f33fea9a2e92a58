"""Ids as keys, and group-by on sorted rows. Buffers and bit packing stay here and in the readers."""
