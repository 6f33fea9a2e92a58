from rankeval.trec_compat.flags import usage as usage
