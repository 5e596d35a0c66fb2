package main

import (
	"math"
	"slices"
	"strconv"
)

// median is NaN without samples, and so is all that is computed from it.
func median(samples []float64) float64 {
	if len(samples) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// figure rounds to three significant digits, with no exponent.
func figure(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// A scale shows samples, which are in seconds, bytes or plain numbers.
type scale struct {
	factor float64
	suffix string
}

var (
	seconds      = scale{1, " s"}
	milliseconds = scale{1000, " ms"}
	mebibytes    = scale{1.0 / mebibyte, " MiB"}
	percent      = scale{100, "%"}
	count        = scale{1, ""}
	times        = scale{1, "×"}
)

const mebibyte = 1 << 20

func (s scale) show(value float64) string {
	if math.IsNaN(value) {
		return ""
	}
	return figure(value*s.factor) + s.suffix
}

// summary gives the median, and the range if there is one.
func (s scale) summary(samples []float64) string {
	text := s.show(median(samples))
	if len(samples) > 0 {
		if least, most := figure(slices.Min(samples)*s.factor), figure(slices.Max(samples)*s.factor); least != most {
			text += " (" + least + "–" + most + ")"
		}
	}
	return text
}

// busiest returns the most of the sorted moments that lie within any span of this length.
func busiest(moments []float64, span float64) (most int) {
	for i, from := range moments {
		end, _ := slices.BinarySearch(moments, from+span)
		most = max(most, end-i)
	}
	return most
}
