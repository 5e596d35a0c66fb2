package step

// givePorts gives each copy that needs one the first port from its base that no other has.
// A copy keeps the port that it runs with.
func (s *site) givePorts() {
	var needy []*task
	for _, t := range s.wanted {
		if t.order.Version.BasePort != 0 {
			needy = append(needy, t)
		}
	}
	if len(needy) == 0 {
		return
	}
	ports := portPool{taken: map[int]bool{}, leaving: map[int]bool{}, firstUntaken: map[int]int{}}
	for _, c := range s.unwanted {
		ports.leaving[c.Port] = true
	}
	for _, t := range needy {
		if t.Current.Port != 0 && t.Current.BasePort == t.order.Version.BasePort && !ports.taken[t.Current.Port] {
			ports.give(t, t.Current.Port)
		}
	}
	// Every base goes to a copy that asks for it before any copy has to move up.
	for _, t := range needy {
		if base := t.order.Version.BasePort; t.port == 0 && ports.suits(t, base) {
			ports.give(t, base)
		}
	}
	for _, t := range needy {
		if t.port == 0 {
			ports.give(t, ports.firstFor(t))
		}
	}
}

// portPool is one machine's ports while they are being given out.
type portPool struct {
	taken map[int]bool
	// leaving has the ports of the copies that the machine is to lose.
	leaving map[int]bool
	// firstUntaken has, for each base, a port below which all are taken.
	firstUntaken map[int]int
}

func (p portPool) give(t *task, port int) {
	t.port = port
	p.taken[port] = true
}

// suits reports whether a copy can have a port. Only one that is down anyway waits for the port of one that is leaving.
func (p portPool) suits(t *task, port int) bool {
	serving := t.InPlace() || t.Source != nil && overlaps(t.Spec)
	awaited := serving && p.leaving[port]
	return !p.taken[port] && !awaited
}

func (p portPool) firstFor(t *task) int {
	base := t.order.Version.BasePort
	port := max(base, p.firstUntaken[base])
	for p.taken[port] {
		port++
	}
	p.firstUntaken[base] = port
	for !p.suits(t, port) {
		port++
	}
	return port
}
