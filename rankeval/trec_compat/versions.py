from rankeval.trec_compat.flags import VERSIONS as VERSIONS
