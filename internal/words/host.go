package words

import "steward/internal/record"

func init() {
	define(map[record.Code]string{
		record.AwaitsCheck: "waiting for its health check to pass{: value}{: detail}",
	})
}
