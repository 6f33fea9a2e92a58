from rankeval.trec_compat.output import TrecRows as TrecRows
