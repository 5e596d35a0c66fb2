package place

// placeGlobals puts each global on every machine that it fits on. It moves no running unit to make room.
func (b *board) placeGlobals() {
	for _, n := range b.nodes {
		// Rounds are bounded because globals that conflict and follow each other could take turns for ever.
		for round, again := 0, true; again && round <= len(b.globals); round++ {
			again = false
			for _, u := range b.globals {
				if !n.has(u) && b.admitCircle(u, n) {
					again = true
				}
			}
		}
	}
}
