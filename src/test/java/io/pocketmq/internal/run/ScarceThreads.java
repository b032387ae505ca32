package io.pocketmq.internal.run;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadFactory;
import java.util.function.Predicate;

/** Makes threads that fail to start, as the JVM's do at the system's limit, while a test refuses their names. */
public final class ScarceThreads implements ThreadFactory {
    public final List<Thread> started = new CopyOnWriteArrayList<>();

    private volatile Predicate<String> refused = name -> false;

    public void refuse(Predicate<String> names) {
        refused = names;
    }

    public void allowAll() {
        refused = name -> false;
    }

    @Override
    public Thread newThread(Runnable task) {
        return new Thread(task) {
            @Override
            public synchronized void start() {
                if (refused.test(getName())) {
                    throw new OutOfMemoryError("unable to create native thread");
                }
                super.start();
                started.add(this);
            }
        };
    }
}
