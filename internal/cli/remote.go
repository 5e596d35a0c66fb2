package cli

import (
	"context"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"steward/internal/api"
	"steward/internal/config"
)

// callTimeout is above the longest that the API takes to answer, which is for a slow fetch.
const callTimeout = 150 * time.Second

// remote is a command's way to the stewardd on this host.
type remote struct {
	config config.Config
	flags  *pflag.FlagSet
}

func remoteFlag(cmd *cobra.Command) *remote {
	r := &remote{}
	r.flags = r.config.Flags()
	cmd.Flags().AddFlag(r.flags.Lookup("socket"))
	return r
}

func (r *remote) client() api.Client {
	r.config.LoadSocket(r.flags, os.Getenv)
	return api.Client{Socket: r.config.Socket}
}

func call[T any](cmd *cobra.Command, r *remote, method, path string, body []byte) (T, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), callTimeout)
	defer cancel()
	return api.Call[T](ctx, r.client(), method, path, body)
}

func get[T any](cmd *cobra.Command, r *remote, path string) (T, error) {
	return call[T](cmd, r, http.MethodGet, path, nil)
}
