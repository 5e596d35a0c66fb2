package view

import "slices"

// Count is how many items are of one kind.
type Count[K comparable] struct {
	Kind K
	N    int
}

// Tally counts items by kind, the commonest first.
func Tally[T any, K comparable](items []T, kindOf func(T) K) []Count[K] {
	var counts []Count[K]
	for _, item := range items {
		kind := kindOf(item)
		i := slices.IndexFunc(counts, func(c Count[K]) bool { return c.Kind == kind })
		if i < 0 {
			i = len(counts)
			counts = append(counts, Count[K]{Kind: kind})
		}
		counts[i].N++
	}
	slices.SortStableFunc(counts, func(a, b Count[K]) int { return b.N - a.N })
	return counts
}
