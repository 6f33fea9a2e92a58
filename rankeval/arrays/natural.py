from rankeval.arrays.ids import natural_order as natural_order
