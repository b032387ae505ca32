package io.pocketmq.internal.delivery;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZI_Result;

/** The holder of a run finishes its first call while the lease is revoked. */
public final class LeaseStress {
    private LeaseStress() {}

    /** The result says whether the call counted as finished, whether it was revoked, and where the lease then stands. */
    @JCStressTest
    @Outcome(id = "true, false, 1", expect = ACCEPTABLE, desc = "The call finished, and the run goes on")
    @Outcome(id = "false, true, 0", expect = ACCEPTABLE, desc = "The call was revoked, and is not acknowledged")
    @Outcome(expect = FORBIDDEN, desc = "The holder and the revoker disagree about the call")
    @State
    public static class ACallIsFinishedOrRevokedButNeverBoth {
        /** Only the position is at stake, so the lease needs neither a holder nor messages. */
        private final GrantedLease lease = new GrantedLease(null, new Work[2], 1, GrantedLease.Lag.SOME, null);

        @Actor
        public void holder(ZZI_Result result) {
            result.r1 = lease.finishCall(0);
        }

        @Actor
        public void revoker(ZZI_Result result) {
            result.r2 = lease.endAt(0);
        }

        @Arbiter
        public void afterwards(ZZI_Result result) {
            result.r3 = lease.position();
        }
    }
}
