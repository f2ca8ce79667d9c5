package timing

import (
	"math"
	"slices"
)

// Median returns the middle of some values.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Uncertainty is the standard error of a median, from the spread of the middle half.
func Uncertainty(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return 0.93 * (sorted[len(sorted)*3/4] - sorted[len(sorted)/4]) / math.Sqrt(float64(len(sorted)))
}

// Added returns by how many percent each value is above its base.
func Added(values, bases []float64) (percents []float64) {
	for i, value := range values {
		percents = append(percents, 100*(value/bases[i]-1))
	}
	return percents
}
