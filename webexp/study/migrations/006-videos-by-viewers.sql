-- A newcomer's videos from a shared pool are the first in this order.
CREATE INDEX videos_by_viewers ON videos (file, label, held, rank);
