package manifest

// Expand returns the copy's shipped files with their templates filled in.
func (c *Content) Expand(Surroundings) ([]Shipped, error) { return c.Shipped, nil }
