package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steward/internal/api"
	"steward/internal/config"
	"steward/internal/record"
	"steward/internal/token"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "token", Short: "Make, list and revoke the tokens with which commands work from any computer", Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("the commands of `stewardd token` are create, list and revoke")
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand())
	return cmd
}

// tokenName accepts one argument that is a token's name.
func tokenName(cmd *cobra.Command, args []string) error {
	if err := arguments(1, 1)(cmd, args); err != nil {
		return err
	}
	return token.CheckName(args[0])
}

func tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME --role read|operate",
		Short: "Print a new token; run this on a host",
		Long: "Print a new token; run this on a host. It holds the servers' addresses, how to verify them, and a secret, and cannot be shown again.\n" +
			"With it in " + tokenVariable + " or --token-file, a command asks those servers.",
		Example: "  stewardd token create ci --role operate --ttl 90d",
		Args:    tokenName,
	}
	daemon := socketFlag(cmd)
	format := formatFlag(cmd)
	role := cmd.Flags().String("role", "", "the `role`: read changes nothing, and operate also steers the cluster")
	_ = cmd.RegisterFlagCompletionFunc("role", cobra.FixedCompletions([]string{string(record.ReadRole), string(record.OperateRole)}, cobra.ShellCompDirectiveNoFileComp))
	var ttl time.Duration
	config.DurationVar(cmd.Flags(), &ttl, "ttl", 0, "let it expire after this long (default: never)")
	servers := cmd.Flags().StringSlice("server", nil, "name these `addresses` in it, if its holder reaches the servers by others than their own")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{"role": {*role}, "server": *servers}
		if cmd.Flags().Changed("ttl") {
			query.Set("ttl", ttl.String())
		}
		made, err := call[api.NewToken](cmd, daemon, http.MethodPost, "/v1/tokens/"+args[0]+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "This token cannot be shown again. It asks %s.\n", printableLines(strings.Join(made.Servers, ", ")))
		return show(cmd, format, made, func(p *printer, made api.NewToken) { p.line(plain, "%s", made.Token) })
	}
	return cmd
}

func tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens, and when each was last used", Args: arguments(0, 0)}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := get[api.TokenList](cmd, daemon, "/v1/tokens")
		if err != nil {
			return err
		}
		return show(cmd, format, list, printTokens)
	}
	return cmd
}

func printTokens(p *printer, list api.TokenList) {
	if len(list.Tokens) == 0 {
		p.line(plain, "there is no token; make one with `stewardd token create`")
	}
	var rows [][]cell
	for _, t := range list.Tokens {
		expires := cell{text: minuteOrNever(t.Expires)}
		if t.Expired {
			expires = cell{"expired", warning}
		}
		rows = append(rows, append(cells(t.Name, string(t.Role), minuteOrNever(t.Created), t.By, minuteOrNever(t.LastUsed)), expires))
	}
	p.table([]string{"NAME", "ROLE", "CREATED", "BY", "LAST USED", "EXPIRES"}, rows)
}

func minuteOrNever(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Local().Format("2006-01-02 15:04")
}

func tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "End a token, and the requests that are open with it", Args: tokenName}
	daemon := remoteFlag(cmd)
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		done, err := call[api.Done](cmd, daemon, http.MethodDelete, "/v1/tokens/"+args[0], nil)
		if err != nil {
			return err
		}
		return show(cmd, format, done, printDone)
	}
	return cmd
}
