package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"steward/internal/api"
	"steward/internal/config"
	"steward/internal/token"
)

// callTimeout is above the longest that the API takes to answer, which is for a slow fetch.
const callTimeout = 150 * time.Second

const tokenVariable = "STEWARD_TOKEN"

// remote is a command's way to the cluster.
type remote struct {
	cmd    *cobra.Command
	config config.Config
	flags  *pflag.FlagSet
	// tokenFile is nil for a command that only this host's stewardd can answer.
	tokenFile *string
}

// socketFlag is for a command that asks the stewardd on this host.
func socketFlag(cmd *cobra.Command) *remote {
	r := &remote{cmd: cmd}
	r.flags = r.config.Flags()
	cmd.Flags().AddFlag(r.flags.Lookup("socket"))
	return r
}

// remoteFlag is for a command that asks the servers of a token if there is one, and otherwise the stewardd on this host.
func remoteFlag(cmd *cobra.Command) *remote {
	r := socketFlag(cmd)
	r.tokenFile = cmd.Flags().String("token-file", "", "ask the servers of the token in this `file` (default: of the token in "+tokenVariable+")")
	return r
}

func (r *remote) client() (api.Client, error) {
	text, source, err := r.tokenText()
	if err != nil {
		return api.Client{}, err
	}
	if source == "" {
		r.config.LoadSocket(r.flags, os.Getenv)
		user := cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"), "root")
		return api.Client{Socket: r.config.Socket, User: user, Advice: r.adviceWithoutDaemon()}, nil
	}
	parsed, err := token.Parse(text)
	if err != nil {
		return api.Client{}, fmt.Errorf("the token in %s: %w", source, err)
	}
	return api.Client{Token: &parsed}, nil
}

func (r *remote) adviceWithoutDaemon() string {
	const onHost = "`systemctl status stewardd` says why, or give --socket"
	switch {
	case r.tokenFile == nil && (runtime.GOOS != "linux" || os.Getenv(tokenVariable) != ""):
		return "no token may do this, so run it on a host"
	case r.tokenFile == nil:
		return onHost
	case runtime.GOOS != "linux":
		return "give a token in " + tokenVariable + " or --token-file"
	}
	return onHost + ", or a token in " + tokenVariable
}

// tokenText returns the token and where it comes from. The source is empty if the command is to use the socket.
// A variable or a flag that is set and empty is a secret that CI lacks, and must not send the command to another cluster.
func (r *remote) tokenText() (text, source string, err error) {
	switch {
	case r.tokenFile == nil:
		return "", "", nil
	case *r.tokenFile == "" && r.cmd.Flags().Changed("token-file"):
		return "", "", errors.New("--token-file is empty; name a file, or leave the flag out")
	case *r.tokenFile != "" && r.flags.Changed("socket"):
		return "", "", errors.New("give --socket or --token-file, and not both")
	case *r.tokenFile != "":
		text, err = config.Secret("", *r.tokenFile)
		if err != nil {
			return "", "", fmt.Errorf("--token-file: %w", err)
		}
		return text, *r.tokenFile, nil
	}
	text, isSet := os.LookupEnv(tokenVariable)
	switch {
	case !isSet, r.flags.Changed("socket"):
		return "", "", nil
	case text == "":
		return "", "", fmt.Errorf("%s is empty; put a token in it, or unset it to ask the stewardd on this host", tokenVariable)
	}
	return text, tokenVariable, nil
}

// await makes a request that takes as long as its work does.
func await[T any](ctx context.Context, r *remote, method, path string, body []byte) (result T, err error) {
	client, err := r.client()
	if err != nil {
		return result, err
	}
	return api.Call[T](ctx, client, method, path, body)
}

func call[T any](cmd *cobra.Command, r *remote, method, path string, body []byte) (T, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), callTimeout)
	defer cancel()
	return await[T](ctx, r, method, path, body)
}

func get[T any](cmd *cobra.Command, r *remote, path string) (T, error) {
	return call[T](cmd, r, http.MethodGet, path, nil)
}
