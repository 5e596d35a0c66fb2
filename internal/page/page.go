// Package page is the read-only status page.
package page

import (
	"context"
	"net/http"

	"steward/internal/view"
)

// Handler serves the page.
func Handler(func(context.Context) view.Status, string) http.Handler { return http.NotFoundHandler() }
