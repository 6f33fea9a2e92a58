"""ir-measures, with a `parse_measure` that works. Run as a program, this is its command.

Version 0.4.3 reads a measure's parameters with `ast.Num`, which Python 3.14 removed.
"""

import ast

import ir_measures
from ir_measures.__main__ import main_cli

ir_measures.util._ast_to_value = ast.literal_eval
parse_measure = ir_measures.parse_measure

if __name__ == "__main__":
    main_cli()
