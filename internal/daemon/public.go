package daemon

import (
	"context"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"

	"steward/internal/api"
	"steward/internal/config"
	"steward/internal/page"
)

// servePublic serves --listen, which anybody on the network can reach, so nothing on it changes the cluster
// without a token.
func (d *daemon) servePublic(ctx context.Context, group *errgroup.Group, server *api.Server) error {
	secret, err := config.Secret(d.config.WebhookSecret, d.config.WebhookSecretFile)
	if err != nil {
		return fmt.Errorf("--webhook-secret-file: %w", err)
	}
	token, err := config.Secret(d.config.PageToken, d.config.PageTokenFile)
	if err != nil {
		return fmt.Errorf("--page-token-file: %w", err)
	}
	listener, err := listenPublic(d.config)
	if err != nil {
		return err
	}
	webhook := api.NewWebhook(secret)
	mux := http.NewServeMux()
	mux.Handle("POST /webhook", webhook)
	mux.Handle("/", page.Handler(server, token))
	forTokens := defaultPatience.streaming(server.TokenHandler())
	if d.config.ListenCertFile == "" {
		forTokens = api.NeedsTLS
	}
	mux.Handle("/v1/", forTokens)
	mux.Handle("/fleet/v1/", forTokens)
	d.addMonitoringRoutes(mux, server)
	group.Go(func() error {
		webhook.Run(ctx, server.Store, d.log)
		return nil
	})
	group.Go(func() error { return defaultPatience.servePort(ctx, listener, mux) })
	return nil
}
