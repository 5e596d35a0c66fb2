//go:build !linux

package wire

import "net"

var dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
