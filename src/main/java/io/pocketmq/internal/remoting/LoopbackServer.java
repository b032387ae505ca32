package io.pocketmq.internal.remoting;

import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.agrona.CloseHelper;

/** Listens on 127.0.0.1, and owns the links and every thread. Thread-safe. */
public final class LoopbackServer implements AutoCloseable {
    public static final String HOST = "127.0.0.1";
    public static final int MAX_LINKS = 512;

    private static final LazyLogger LOG = new LazyLogger(LoopbackServer.class);
    private static final long CLOSE_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long ACCEPT_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final ServerSocket socket;
    private final Runner clock;
    private final long stallNanos;
    private final Threads factory = Threads.own();
    private final Set<Thread> threads = ConcurrentHashMap.newKeySet();
    private final Set<Link> links = ConcurrentHashMap.newKeySet();
    private final Alarms alarms = new Alarms(task -> newThread("alarms", task));
    private final Complaints complaints = new Complaints(LOG);

    /**
     * Takes a port, or any free one for 0.
     *
     * @param stallNanos a client that leaves a frame unread for between one and two times this loses its connection
     */
    public LoopbackServer(int port, Runner clock, long stallNanos) throws IOException {
        this.socket = new ServerSocket(port, MAX_LINKS, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}));
        this.clock = clock;
        this.stallNanos = stallNanos;
    }

    public int port() {
        return socket.getLocalPort();
    }

    public Alarms alarms() {
        return alarms;
    }

    public void start(Function<Link, Link.Service> services) {
        newThread("accept", () -> accept(services)).start();
        alarms.after(stallNanos, () -> dropStalled(Map.of()));
    }

    private Thread newThread(String role, Runnable task) {
        threads.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
        Thread thread = factory.create("endpoint-" + role, task);
        threads.add(thread);
        return thread;
    }

    private void accept(Function<Link, Link.Service> services) {
        while (!socket.isClosed()) {
            Socket client = null;
            try {
                client = socket.accept();
                if (!admit(client, services)) {
                    client.close();
                }
            } catch (IOException | OutOfMemoryError e) {
                CloseHelper.quietClose(client);
                if (!socket.isClosed()) {
                    complaints.warn("The RocketMQ endpoint could not accept a connection: " + e);
                    LockSupport.parkNanos(ACCEPT_PAUSE_NANOS);
                }
            }
        }
    }

    private synchronized boolean admit(Socket client, Function<Link, Link.Service> services) throws IOException {
        if (socket.isClosed()) {
            return false;
        } else if (links.size() >= MAX_LINKS) {
            complaints.warn("The RocketMQ endpoint has " + MAX_LINKS
                    + " connections, and turns more away. Shut down the clients that are no longer used");
            return false;
        }
        Link link = new Link(client, alarms);
        Link.Service service = services.apply(link);
        Thread pusher = newThread("push-" + link.port(), link::push);
        Thread reader = newThread("read-" + link.port(), () -> {
            try {
                link.read(service);
            } finally {
                pusher.interrupt();
                links.remove(link);
            }
        });
        try {
            links.add(link);
            pusher.start();
            reader.start();
        } catch (OutOfMemoryError e) {
            pusher.interrupt();
            links.remove(link);
            throw e;
        }
        return true;
    }

    /** Closes the links that are still in the write that they were in at the last look. Their queues then go to other members. */
    private void dropStalled(Map<Link, Long> before) {
        Map<Link, Long> writing = new HashMap<>();
        alarms.after(stallNanos, () -> dropStalled(writing));
        for (Link link : links) {
            long steps = link.writeSteps();
            if (before.getOrDefault(link, 0L) == steps && steps % 2 == 1) {
                LOG.warn("Closing the connection from {}, because it has stopped reading", link);
                link.close();
            } else if (steps % 2 == 1) {
                writing.put(link, steps);
            }
        }
    }

    /** Gives up the port, drops the clients, and waits up to five seconds for the requests that are running. It can be repeated. */
    @Override
    public void close() {
        synchronized (this) {
            CloseHelper.quietClose(socket);
        }
        links.forEach(Link::close);
        alarms.close();
        List<Thread> others = threads.stream()
                .filter(thread -> thread != Thread.currentThread())
                .toList();
        // A send that waits for room ends at an interrupt.
        others.forEach(Thread::interrupt);
        long deadline = clock.nanos() + CLOSE_NANOS;
        boolean interrupted = Thread.interrupted();
        for (Thread thread : others) {
            try {
                TimeUnit.NANOSECONDS.timedJoin(thread, deadline - clock.nanos());
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
