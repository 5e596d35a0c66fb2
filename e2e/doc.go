// Package e2e tests stewardd as users run it: on hosts with a real systemd, with real etcd and real Git.
package e2e
