from rankeval.evaluation.diagnostics.near_ids import refuse_near_ids as refuse_near_ids
