package embedded

import (
	"context"
	"errors"
	"fmt"
)

// Leave is for a host that is not in the list of servers. If it used to be, its
// member goes on voting until the cluster has removed it, so that shrinking or
// replacing servers cannot lose the quorum; then its data is set aside.
// On any other host Leave returns at once.
func Leave(ctx context.Context, cfg Config) error {
	if len(cfg.Servers) == 0 || !hasData(cfg.Dir) {
		return nil
	}
	s, err := newServer(cfg)
	if err != nil {
		return err
	}
	defer s.Close()
	err = s.leave(ctx)
	if errors.Is(err, errRemoved) {
		return nil
	}
	return err
}

func (s *Server) leave(ctx context.Context) error {
	if err := s.preparePeerClient(); err != nil {
		return err
	}
	etcd, err := s.openEtcd()
	if err != nil {
		return err
	}
	s.run(etcd)
	own, ok := s.state().ownMember()
	if !ok {
		return s.handleRemoval()
	}
	if len(membersOf(etcd)) == 1 {
		return nil // No other member depends on this one.
	}
	s.self, err = parsePeerURL(own.URL)
	if err != nil {
		return err
	}
	if err := s.servePeers(); err != nil {
		return fmt.Errorf("this host holds a server's data: %w", err)
	}
	s.log.Info("this host is no longer listed as a server; it votes until the others have removed it")
	return s.maintainMembership(ctx)
}
