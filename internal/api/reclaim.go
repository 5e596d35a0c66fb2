package api

import "net/http"

func (s *Server) reclaim(*http.Request) (Done, error) {
	if err := s.Reclaim(); err != nil {
		return Done{}, refuse(http.StatusConflict, "%v", err)
	}
	return Done{Message: "the other boot now counts as over, so this host joins as " + s.Name}, nil
}
