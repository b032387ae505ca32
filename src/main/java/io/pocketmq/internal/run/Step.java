package io.pocketmq.internal.run;

import java.util.function.BooleanSupplier;
import org.agrona.concurrent.Agent;

/** A named background step. */
public final class Step implements Agent {
    private final String name;
    private final BooleanSupplier work;

    /** Makes a step that runs again at once whenever {@code work} returns true. */
    public Step(String name, BooleanSupplier work) {
        this.name = name;
        this.work = work;
    }

    /** Makes a step that does all of its work in one call. */
    public static Step once(String name, Runnable work) {
        return new Step(name, () -> {
            work.run();
            return false;
        });
    }

    @Override
    public int doWork() {
        return work.getAsBoolean() ? 1 : 0;
    }

    @Override
    public String roleName() {
        return name;
    }
}
