package cli

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/view"
)

const completionTimeout = 3 * time.Second

// known is the cluster's status, or an empty one: a shell has no use for an error.
func (r *remote) known() view.Status {
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	status, _ := await[view.Status](ctx, r, http.MethodGet, "/v1/status", nil)
	return status
}

func (r *remote) completeMachine(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	for _, m := range r.known().Machines {
		names = append(names, m.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (r *remote) completeUnit(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	status := r.known()
	for _, c := range status.Units {
		names = append(names, c.Unit)
	}
	for _, u := range status.Unplaced {
		names = append(names, u.Unit)
	}
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

// byPosition completes each argument in its own way, and any further ones not at all.
func byPosition(complete ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(complete) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete[len(args)](cmd, args, typed)
	}
}
