package io.pocketmq.internal.remote;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.disk.SocketFile;
import io.pocketmq.internal.run.Heap;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Threads;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Type;
import java.net.StandardProtocolFamily;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * Serves a store on its Unix domain socket. One daemon thread accepts, and each connected client has one of its own, so
 * that a long backup holds up nobody else. Thread-safe. Start it with the store's lock held, and close it before the
 * lock is given up.
 */
public final class AdminServer implements AutoCloseable {
    private static final LazyLogger LOG = new LazyLogger(AdminServer.class);
    private static final int MAX_CLIENTS = 16;
    private static final long CLOSE_MILLIS = 5000;
    private static final long ACCEPT_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final SocketFile file;
    private final ServerSocketChannel server;
    private final Map<Class<?>, Object> services;
    private final Map<SocketChannel, Thread> clients = new ConcurrentHashMap<>();
    private final Threads threads;
    private final Thread acceptor;

    private AdminServer(SocketFile file, ServerSocketChannel server, Controls controls, Threads threads) {
        this.threads = threads;
        this.file = file;
        this.server = server;
        this.services = Map.of(
                Operator.class, controls.admin(),
                MessageStore.class, controls.store(),
                OffsetStore.class, controls.offsets(),
                Producer.class, controls.producer(),
                Host.class, new LocalHost());
        this.acceptor = threads.create("admin", this::accept);
    }

    /**
     * Starts to serve the store in a directory.
     *
     * @throws StorageException if the socket cannot be made
     */
    public static AdminServer start(Path directory, Controls controls, Threads threads) {
        SocketFile file = new SocketFile(directory);
        ServerSocketChannel channel = null;
        try {
            channel = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
            file.bind(channel);
        } catch (IOException | UnsupportedOperationException e) {
            CloseHelper.quietClose(channel);
            throw new StorageException("Could not serve the admin socket " + file.path() + ": " + e.getMessage(), e);
        }
        AdminServer server = new AdminServer(file, channel, controls, threads);
        try {
            server.acceptor.start();
        } catch (OutOfMemoryError e) {
            server.close();
            throw new StorageException("Could not serve the admin socket " + file.path() + ": " + e.getMessage(), e);
        }
        return server;
    }

    private void accept() {
        while (server.isOpen()) {
            try {
                SocketChannel client = server.accept();
                if (clients.size() >= MAX_CLIENTS) {
                    client.close();
                } else {
                    admit(client);
                }
            } catch (OutOfMemoryError e) {
                Heap.pause();
            } catch (IOException e) {
                if (server.isOpen()) {
                    LOG.warn("Could not accept a client on {}", file.path(), e);
                    LockSupport.parkNanos(ACCEPT_PAUSE_NANOS);
                }
            }
        }
        // The acceptor ends last, so that close has one thread to wait for.
        Map<SocketChannel, Thread> last = Map.copyOf(clients);
        last.keySet().forEach(CloseHelper::quietClose);
        last.values().forEach(AdminServer::join);
    }

    private void admit(SocketChannel client) throws IOException {
        try {
            Thread thread = threads.create("admin-client", () -> serve(client));
            clients.put(client, thread);
            thread.start();
        } catch (OutOfMemoryError e) {
            clients.remove(client);
            client.close();
            throw new IOException("no thread could be started for it", e);
        }
    }

    private void serve(SocketChannel client) {
        try (client) {
            DataInputStream in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(client)));
            DataOutputStream out = new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(client)));
            out.writeInt(Protocol.MAGIC);
            out.writeInt(Protocol.VERSION);
            do {
                out.flush();
            } while (answer(in, out));
            out.flush();
        } catch (IOException | RuntimeException e) {
            LOG.trace("A client of {} left", file.path(), e);
        } finally {
            clients.remove(client);
        }
    }

    /** Answers one request, and returns whether the next can be found in the stream. */
    private boolean answer(DataInputStream in, DataOutputStream out) throws IOException {
        String name = ValueCodec.readText(in);
        Protocol.Call call = Protocol.CALLS.get(name);
        if (call == null) {
            Protocol.writeFailure(
                    out,
                    new PocketMQException("The application does not serve " + Checks.quote(name)
                            + ": use the mqadmin of the application's PocketMQ version"));
            return false;
        }
        Type[] types = call.method().getGenericParameterTypes();
        @Nullable Object[] arguments = new Object[types.length];
        for (int i = 0; i < types.length; i++) {
            arguments[i] = ValueCodec.read(in, types[i]);
        }
        try {
            Object result = call.method().invoke(services.get(call.service()), arguments);
            out.writeByte(Protocol.OK);
            ValueCodec.write(out, call.method().getGenericReturnType(), result);
        } catch (ReflectiveOperationException e) {
            Protocol.writeFailure(out, Objects.requireNonNullElse(e.getCause(), e));
        }
        return true;
    }

    /** Removes the socket, drops the clients, and waits up to five seconds for their calls. It can be repeated. */
    @Override
    public synchronized void close() {
        if (!server.isOpen()) {
            return;
        }
        try {
            file.delete();
        } catch (IOException e) {
            LOG.warn("Could not remove {}", file.path(), e);
        }
        CloseHelper.quietClose(server);
        LockSupport.unpark(acceptor);
        join(acceptor);
    }

    private static void join(Thread thread) {
        boolean interrupted = Thread.interrupted();
        try {
            thread.join(CLOSE_MILLIS);
        } catch (InterruptedException e) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
