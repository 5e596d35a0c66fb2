package daemon

import (
	"errors"
	"fmt"

	"steward/internal/config"
	"steward/internal/notify"
	"steward/internal/notify/forge"
	"steward/internal/notify/hook"
	"steward/internal/notify/post"
	"steward/internal/record"
)

// checkAudiences says why the forge or the hook can never be told with these settings. A file that cannot be read
// is no such reason: it shows in the status, and keeps no unit from running.
func checkAudiences(c *config.Config) error {
	var errs []error
	if c.Forge != "" {
		_, err := forge.Locate(c.Forge, c.ForgeURL, c.Repo)
		errs = append(errs, err)
	}
	if _, err := hook.ParseURL(c.NotifyURL); c.NotifyURL != "" && err != nil {
		errs = append(errs, fmt.Errorf("--notify-url: %w", err))
	}
	return errors.Join(errs...)
}

// tellers returns one for each audience that the settings name.
func (d *daemon) tellers() ([]*notify.Teller, error) {
	c := d.config
	common := notify.Config{Store: d.etcd.Store, Source: d.machine.Source, Name: record.ClusterName(c.ClusterName), Log: d.log}
	client := post.Client{Authorities: liveSetting("git-ca", "", c.GitCAFile)}
	var tellers []*notify.Teller
	if c.Forge != "" {
		address, err := forge.Locate(c.Forge, c.ForgeURL, c.Repo)
		if err != nil {
			return nil, err
		}
		tellers = append(tellers, common.ForgeTeller(forge.Client{Address: address, Token: liveSetting("forge-token", c.ForgeToken, c.ForgeTokenFile), HTTP: client}))
	}
	if address := liveSetting("notify-url", c.NotifyURL, c.NotifyURLFile); address.Get != nil {
		tellers = append(tellers, common.HookTeller(hook.Client{URL: address, Secret: liveSetting("notify-secret", c.NotifySecret, c.NotifySecretFile), HTTP: client}))
	}
	return tellers, nil
}

// liveSetting is a setting that is given as it is, or in a file that is read at each use.
func liveSetting(name, value, file string) post.Setting {
	setting := post.Setting{Name: name, Get: func() (string, error) { return config.Secret(value, file) }}
	switch {
	case file != "":
		setting.Name = "--" + name + "-file"
	case value == "":
		setting.Get = nil
	}
	return setting
}
