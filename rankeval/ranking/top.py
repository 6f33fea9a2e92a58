from rankeval.ranking.ordering import top_places as top_places
