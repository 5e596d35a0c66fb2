package view

import "steward/planner/step/model"

// Trust is how the cluster knows that a machine is one of its own.
type Trust string

// The kinds of trust.
const (
	// ByKey is that of a machine with the cluster key, or with the credentials of an external etcd.
	ByKey Trust = "key"
	// ByToken is that of a host that joined by token, and has only its own key.
	ByToken Trust = "token"
	Revoked Trust = "revoked"
)

var trusts = map[model.Trust]Trust{model.HoldsKey: ByKey, model.Joined: ByToken, model.Revoked: Revoked}
