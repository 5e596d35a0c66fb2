package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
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
		Use: "token", Short: "Make, list and revoke the tokens with which commands work from any computer, and hosts join", Args: arguments(0, 1),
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
		Use:   "create NAME --role read|operate|machine",
		Short: "Print a new token; run this on a host",
		Long: "Print a new token; run this on a host. It holds the servers' addresses, how to verify them, and a secret, and cannot be shown again.\n" +
			"With it in " + tokenVariable + " or --token-file, a command asks those servers.\n" +
			"A machine token is for the join-token of any number of new hosts instead.",
		Example: "  stewardd token create ci --role operate --ttl 90d\n" +
			"  stewardd token create web --role machine --names 'web-*' --metadata role=web",
		Args: tokenName,
	}
	daemon := socketFlag(cmd)
	format := formatFlag(cmd)
	role := cmd.Flags().String("role", "", "the `role`: read changes nothing, operate also steers the cluster, and machine lets hosts join")
	_ = cmd.RegisterFlagCompletionFunc("role", cobra.FixedCompletions([]string{string(record.ReadRole), string(record.OperateRole), string(record.MachineRole)}, cobra.ShellCompDirectiveNoFileComp))
	var ttl time.Duration
	config.DurationVar(cmd.Flags(), &ttl, "ttl", 0, "let it expire after this long (default: never, or a day for a machine token)")
	servers := cmd.Flags().StringSlice("server", nil, "name these `addresses` in it, if its holder reaches the servers by others than their own")
	names := cmd.Flags().StringArray("names", nil, "admit only the hosts whose names match one of these `globs`")
	granted := cmd.Flags().StringArray("metadata", nil, "give the hosts that it admits these roles and other metadata, as `k=v,k=v`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{"role": {*role}, "server": *servers, "names": *names, "metadata": *granted}
		if cmd.Flags().Changed("ttl") {
			query.Set("ttl", ttl.String())
		}
		made, err := call[api.NewToken](cmd, daemon, http.MethodPost, "/v1/tokens/"+args[0]+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "This token cannot be shown again. It asks %s.\n", printableLines(strings.Join(made.Servers, ", ")))
		if record.Role(*role) == record.MachineRole {
			fmt.Fprintf(cmd.ErrOrStderr(), "Hosts can join with it until %s.\n", minuteOrNever(made.Expires))
		}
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
		rows = append(rows, append(cells(t.Name, string(t.Role), minuteOrNever(t.Created), t.By, minuteOrNever(t.LastUsed)), expires, cell{text: admits(t)}))
	}
	p.table([]string{"NAME", "ROLE", "CREATED", "BY", "LAST USED", "EXPIRES", ""}, rows)
}

// admits says which hosts a token admits, and what it grants them.
func admits(t api.ListedToken) string {
	if t.Role != record.MachineRole {
		return ""
	}
	text := "admits " + cmp.Or(strings.Join(t.Names, ","), "any name")
	if len(t.Metadata) > 0 {
		text += " with"
	}
	for _, key := range slices.Sorted(maps.Keys(t.Metadata)) {
		text += " " + key + "=" + t.Metadata[key]
	}
	return text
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
