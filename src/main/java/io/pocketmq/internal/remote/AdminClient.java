package io.pocketmq.internal.remote;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.disk.SocketFile;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** A connection to a store's admin socket. Not thread-safe. A call fails as it would in the host. */
public final class AdminClient implements AutoCloseable {
    private final SocketChannel channel;
    private final DataInputStream in;
    private final DataOutputStream out;

    private AdminClient(SocketChannel channel) {
        this.channel = channel;
        this.in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(channel)));
        this.out = new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(channel)));
    }

    /**
     * Connects to the store in a directory. The result is empty if there is no socket, or only a dead host's.
     *
     * @throws PocketMQException if there may be a host, but it is another user's, is of another version, or does not
     *     greet within the timeout
     */
    public static Optional<AdminClient> connect(Path directory, Duration timeout) {
        SocketFile file = new SocketFile(directory);
        if (file.isAbsent()) {
            return Optional.empty();
        }
        SocketChannel channel = null;
        try {
            channel = SocketChannel.open(StandardProtocolFamily.UNIX);
            channel.configureBlocking(false);
            file.address(channel::connect);
            awaitGreeting(channel, timeout);
            channel.configureBlocking(true);
            return Optional.of(new AdminClient(channel));
        } catch (IOException | UnsupportedOperationException e) {
            CloseHelper.quietClose(channel);
            if (e instanceof ConnectException || file.isAbsent()) {
                return Optional.empty();
            }
            String why = file.isOutOfReach() ? "only the user who owns it may use it" : e.getMessage();
            throw new PocketMQException("Could not use the admin socket " + file.path() + ": " + why, e);
        }
    }

    private static void awaitGreeting(SocketChannel channel, Duration timeout) throws IOException {
        ByteBuffer greeting = ByteBuffer.allocate(2 * Integer.BYTES);
        try (Selector selector = Selector.open()) {
            SelectionKey key = channel.register(selector, SelectionKey.OP_CONNECT);
            while (greeting.hasRemaining()) {
                key.interestOps(channel.finishConnect() ? SelectionKey.OP_READ : SelectionKey.OP_CONNECT);
                if (selector.select(ready -> {}, timeout.toMillis()) == 0) {
                    throw new IOException("the application did not answer within " + timeout.toMillis() + " ms");
                } else if (channel.isConnected() && channel.read(greeting) < 0) {
                    throw new IOException("the application is closing, or has too many clients");
                }
            }
        }
        if (greeting.getInt(0) != Protocol.MAGIC || greeting.getInt(Integer.BYTES) != Protocol.VERSION) {
            throw new IOException("it speaks another protocol; use the mqadmin of the application's PocketMQ version");
        }
    }

    /** Returns the host's store. Calls that take a callback or return a handle are not served. */
    public Controls controls() {
        return new Controls(
                service(Operator.class),
                service(MessageStore.class),
                service(OffsetStore.class),
                service(Producer.class));
    }

    public Host host() {
        return service(Host.class);
    }

    private <T> T service(Class<T> service) {
        return ValueCodec.proxy(service, "remote " + service.getSimpleName(), (method, arguments) -> {
            String name = Protocol.name(service, method);
            if (!Protocol.CALLS.containsKey(name)) {
                throw new UnsupportedOperationException(name + " cannot cross the admin socket");
            }
            try {
                return call(name, method, arguments);
            } catch (IOException e) {
                close();
                throw new HostGoneException(e);
            }
        });
    }

    private @Nullable Object call(String name, Method method, Object[] arguments) throws IOException {
        ValueCodec.writeText(out, name);
        Type[] types = method.getGenericParameterTypes();
        for (int i = 0; i < types.length; i++) {
            ValueCodec.write(out, types[i], arguments[i]);
        }
        out.flush();
        if (in.readByte() != Protocol.OK) {
            throw Protocol.readFailure(in);
        }
        return ValueCodec.read(in, method.getGenericReturnType());
    }

    @Override
    public void close() {
        CloseHelper.quietClose(channel);
    }
}
