package testenv

import (
	"fmt"
	"os"
	"os/exec"
)

// A Client is a computer on the test network that is none of the hosts. It has stewardd, and nothing but a token.
type Client struct {
	env   *Env
	token string
}

// Client returns a computer that has a token.
func (e *Env) Client(token string) *Client { return &Client{e, token} }

func (c *Client) command(args []string) *exec.Cmd {
	cmd := c.env.hub.enter("--net", append([]string{c.env.stewardBinary()}, args...)...)
	cmd.Env = append(cmd.Env, "STEWARD_TOKEN="+c.token)
	return cmd
}

// Steward runs a command, and returns its standard output. An error has its standard error.
func (c *Client) Steward(args ...string) (string, error) { return c.env.output(c.command(args)) }

// MustSteward is [Client.Steward] for a command that has to succeed.
func (c *Client) MustSteward(args ...string) string {
	c.env.t.Helper()
	out, err := c.Steward(args...)
	if err != nil {
		c.env.t.Fatalf("stewardd %q with a token: %v\n%s", args, err, out)
	}
	return out
}

// Running is a command that goes on by itself, until it ends or the test does.
type Running struct {
	process *process
	log     string
}

// Start begins a command, such as `logs -f`.
func (c *Client) Start(args ...string) *Running {
	e := c.env
	e.t.Helper()
	log, err := os.CreateTemp(e.mkdir("clients"), "output")
	e.check(err)
	e.check(log.Close())
	return &Running{e.startLogged("commands", c.command(args), log.Name()), log.Name()}
}

// Output is all that it has printed so far, on both streams.
func (r *Running) Output() string {
	text, err := os.ReadFile(r.log)
	if err != nil {
		return fmt.Sprint(err)
	}
	return string(text)
}

// Ended reports whether it has.
func (r *Running) Ended() bool { return r.process.ended() }
