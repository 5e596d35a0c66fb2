package page

import (
	"cmp"
	"strings"
)

const digits = "0123456789"

// compareNames orders names as people count, so that app@2 comes before app@10.
func compareNames(a, b string) int {
	for restA, restB := a, b; restA != "" && restB != ""; {
		partA, partB := firstPart(restA), firstPart(restB)
		restA, restB = restA[len(partA):], restB[len(partB):]
		order := strings.Compare(partA, partB)
		if isDigit(partA[0]) && isDigit(partB[0]) {
			partA, partB = strings.TrimLeft(partA, "0"), strings.TrimLeft(partB, "0")
			order = cmp.Or(cmp.Compare(len(partA), len(partB)), strings.Compare(partA, partB))
		}
		if order != 0 {
			return order
		}
		if (restA == "") != (restB == "") {
			return cmp.Compare(len(restA), len(restB))
		}
	}
	return strings.Compare(a, b)
}

// firstPart is the digits that a name begins with, or else its first byte.
func firstPart(name string) string {
	return name[:max(1, len(name)-len(strings.TrimLeft(name, digits)))]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
