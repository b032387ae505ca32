package io.pocketmq.internal.store;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/** Two writers take the append lock, one of them twice. Each must see all that the other did, or nothing. */
@JCStressTest
@Outcome(
        id = {"0, 2", "2, 0"},
        expect = Expect.ACCEPTABLE,
        desc = "One after the other")
@Outcome(expect = Expect.FORBIDDEN, desc = "They overlapped, or a write was not seen")
@State
public class AppendLockStress {
    private final AppendLock lock = new AppendLock();
    private int log;
    private int index;

    @Actor
    public void plain(II_Result result) {
        lock.lock();
        result.r1 = log++ + index++;
        lock.unlock();
    }

    @Actor
    public void nested(II_Result result) {
        lock.lock();
        lock.lock();
        int seen = log++;
        lock.unlock();
        result.r2 = seen + index++;
        lock.unlock();
    }
}
