package io.pocketmq.internal.store;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.space.Tier;
import java.io.Serial;

/** Leaves the append lock when a batch does not fit, so that {@link Store#makeRoom} can run retention and try again. */
public final class NoRoom extends RuntimeException {
    @Serial
    private static final long serialVersionUID = 1;

    final StoreFullException refusal;
    final Tier tier;
    final int bytes;

    NoRoom(StoreFullException refusal, Tier tier, int bytes) {
        super(null, refusal, false, false);
        this.refusal = refusal;
        this.tier = tier;
        this.bytes = bytes;
    }
}
