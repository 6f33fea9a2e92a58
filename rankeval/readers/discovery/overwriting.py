"""Only until its importers have moved."""

from rankeval.readers.discovery.listing import reads_as_input as reads_as_input
