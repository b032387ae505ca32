package io.pocketmq.internal.engine;

import io.pocketmq.internal.run.ThreadRunner;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Loads the engine's classes on another core while the first store of a JVM opens, which is most of the time that a short
 * program spends here. Asking a class for its fields verifies it and loads their types, and runs none of its code.
 */
public final class Preloader implements Runnable {
    private static final AtomicBoolean STARTED = new AtomicBoolean();
    private static final String INTERNAL = "io.pocketmq.internal.";

    /** Classes from which the others are reached, roughly in the order in which a program needs them. */
    static final List<String> ROOTS = List.of(
            "store.Recovery",
            "store.Store",
            "engine.Engine",
            "produce.LocalProducer",
            "access.ApiAccess",
            "produce.Route",
            "admin.LocalAdmin",
            "member.MemberBuilder",
            "member.PushMember",
            "member.BlockingCalls",
            "member.Workers$Worker",
            "delivery.QueueSource",
            "store.Cursor",
            "state.Snapshot");

    private Preloader() {}

    /** Starts the loading, unless that has been done or there is no other core. */
    public static void start(ThreadRunner runner) {
        if (!STARTED.getAndSet(true) && Runtime.getRuntime().availableProcessors() > 1) {
            runner.tryStart("preloader", new Preloader());
        }
    }

    static Class<?> root(String name) throws ClassNotFoundException {
        return Class.forName(INTERNAL + name, false, Preloader.class.getClassLoader());
    }

    @Override
    public void run() {
        Set<Class<?>> seen = new HashSet<>();
        Deque<Class<?>> waiting = new ArrayDeque<>();
        try {
            for (String name : ROOTS) {
                waiting.add(root(name));
                while (!waiting.isEmpty()) {
                    Class<?> type = waiting.remove();
                    if (type.getName().startsWith(INTERNAL) && seen.add(type)) {
                        for (Field field : type.getDeclaredFields()) {
                            waiting.add(field.getType());
                        }
                    }
                }
            }
        } catch (ClassNotFoundException | RuntimeException | LinkageError | OutOfMemoryError e) {
            // A jar that has been shaded or shrunk has other names. Each class is then loaded when it is first used.
        }
    }
}
