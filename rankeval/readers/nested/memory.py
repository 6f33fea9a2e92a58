"""Only until its importers have moved."""

from rankeval.readers.frames import note_digest as note_digest
