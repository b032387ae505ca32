package io.pocketmq.internal.group;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.state.BareQueue;
import java.time.Instant;
import java.util.concurrent.locks.ReentrantLock;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZZ_Result;

/**
 * A send against a reader that finds its lane empty. Each result says whether the reader saw the message, whether its
 * seat was woken, and whether the lane is among those that were rung.
 */
public final class LaneStress {
    private LaneStress() {}

    private static final class WatchedLane {
        /** A queue with one watcher calls it directly, and gives the runner nothing to do. */
        private static final Runner UNUSED = new VirtualRunner(Instant.EPOCH);

        final Lane.Rung rung = new Lane.Rung();
        final Lane lane = new Lane(BareQueue.progress(), rung);
        final ReentrantLock appendLock = new ReentrantLock();
        boolean woken;

        WatchedLane() {
            lane.setTarget(new Seat(Seat.Kind.LEASES, null, () -> woken = true));
            lane.queue().watchers(UNUSED).add(lane.watcher());
        }

        /** Takes the steps of the store's commit, in which giving up the append lock is the fence. */
        void send(long end) {
            appendLock.lock();
            try {
                lane.queue().publish(end);
            } finally {
                appendLock.unlock();
            }
            lane.queue().signal();
        }

        void report(ZZZ_Result result) {
            result.r2 = woken;
            result.r3 = rung.poll() == lane;
        }
    }

    @JCStressTest
    @Outcome(id = "true, false, false", expect = ACCEPTABLE, desc = "The reader saw the message")
    @Outcome(id = "false, true, true", expect = ACCEPTABLE, desc = "The sender woke the reader")
    @Outcome(id = "true, true, true", expect = ACCEPTABLE, desc = "Both, which costs one needless look")
    @Outcome(expect = FORBIDDEN, desc = "The message waits, and nobody will look")
    @State
    public static class ASendIsNotMissedByALaneThatGoesIdle {
        private final WatchedLane watched = new WatchedLane();

        @Actor
        public void sender() {
            watched.send(1);
        }

        @Actor
        public void reader(ZZZ_Result result) {
            result.r1 = watched.lane.endOrListen(0) > 0;
        }

        @Arbiter
        public void afterwards(ZZZ_Result result) {
            watched.report(result);
        }
    }

    @JCStressTest
    @Outcome(id = "true, false, false", expect = ACCEPTABLE, desc = "The reader saw the second message")
    @Outcome(id = "false, true, true", expect = ACCEPTABLE, desc = "The sender woke the reader again")
    @Outcome(id = "true, true, true", expect = ACCEPTABLE, desc = "Both, which costs one needless look")
    @Outcome(expect = FORBIDDEN, desc = "The second message waits, and nobody will look")
    @State
    public static class ASendIsNotMissedByALaneThatAnswersAnEarlierOne {
        private final WatchedLane watched = new WatchedLane();

        public ASendIsNotMissedByALaneThatAnswersAnEarlierOne() {
            watched.lane.endOrListen(0);
            watched.send(1);
            watched.woken = false;
        }

        @Actor
        public void sender() {
            watched.send(2);
        }

        @Actor
        public void reader(ZZZ_Result result) {
            result.r1 = watched.rung.poll().endOrListen(1) > 1;
        }

        @Arbiter
        public void afterwards(ZZZ_Result result) {
            watched.report(result);
        }
    }

    @JCStressTest
    @Outcome(
            id = {"true, true, true", "false, true, true"},
            expect = ACCEPTABLE,
            desc = "The sender or the lookout woke the reader")
    @Outcome(expect = FORBIDDEN, desc = "The message waits, and nobody will look")
    @State
    public static class ASendIsNotMissedWhileALookoutComesAndGoes {
        private final WatchedLane watched = new WatchedLane();
        private final Lookout lookout = new Lookout();

        public ASendIsNotMissedWhileALookoutComesAndGoes() {
            watched.lane.endOrListen(0);
        }

        @Actor
        public void sender() {
            watched.send(1);
        }

        @Actor
        public void spinner(ZZZ_Result result) {
            lookout.begin(new Lane[] {watched.lane}, watched.lane.target());
            result.r1 = lookout.seesMessage();
            lookout.end();
        }

        @Arbiter
        public void afterwards(ZZZ_Result result) {
            watched.report(result);
        }
    }
}
