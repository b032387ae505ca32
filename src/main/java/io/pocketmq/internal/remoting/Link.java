package io.pocketmq.internal.remoting;

import io.pocketmq.internal.run.LazyLogger;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.net.Socket;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.agrona.CloseHelper;

/**
 * One client's connection. Its reader thread serves requests in the order of their arrival, and writes their answers itself. Its pusher
 * thread writes whatever other threads have for the client. So only those two threads ever wait for a client that stops reading.
 * Thread-safe.
 */
public final class Link {
    private static final LazyLogger LOG = new LazyLogger(Link.class);

    /** Clients send a heartbeat every 30 seconds. A real broker waits as long as this. */
    private static final int IDLE_MILLIS = 120_000;

    private static final int BUFFER_BYTES = 32 << 10;
    private static final int MAX_OFFERED_BYTES = FrameCodec.MAX_FRAME_BYTES;

    /** What an offered frame counts for at least, so that their number is bounded too. */
    private static final int MIN_OFFER_BYTES = 4 << 10;

    private static final int MAX_CALLS = 4096;
    private static final long CALL_MILLIS = 10_000;

    /** Serves one link. Both methods run on its reader thread. */
    public interface Service {
        void serve(Frame request);

        void closed();
    }

    private final Socket socket;
    private final OutputStream out;
    private final Alarms alarms;
    private final BlockingQueue<Runnable> pushes = new LinkedBlockingQueue<>();
    private final AtomicInteger offeredBytes = new AtomicInteger();
    private final Map<Integer, Consumer<Frame>> calls = new ConcurrentHashMap<>();
    private final AtomicInteger lastCall = new AtomicInteger();

    /** Counts the starts and ends of writes, so it is odd during one. */
    private final AtomicLong writeSteps = new AtomicLong();

    Link(Socket socket, Alarms alarms) throws IOException {
        this.socket = socket;
        this.alarms = alarms;
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(IDLE_MILLIS);
        this.out = new BufferedOutputStream(socket.getOutputStream(), BUFFER_BYTES);
    }

    public String host() {
        return socket.getInetAddress().getHostAddress();
    }

    public int port() {
        return socket.getPort();
    }

    public boolean isClosed() {
        return socket.isClosed();
    }

    /** Runs the reader thread, until the connection ends. */
    void read(Service service) {
        try {
            InputStream in = new BufferedInputStream(socket.getInputStream(), BUFFER_BYTES);
            for (Frame frame = FrameCodec.read(in); frame != null && !isClosed(); frame = FrameCodec.read(in)) {
                if (frame.isAnswer()) {
                    endCall(frame.head().id(), frame);
                } else {
                    service.serve(frame);
                }
            }
        } catch (ProtocolException e) {
            LOG.warn("Closing the connection from {}, because {}", this, e.getMessage());
        } catch (IOException e) {
            LOG.trace("The connection from {} has ended", this, e);
        } catch (RuntimeException | Error e) {
            LOG.warn("Closing the connection from {}, whose request could not be served", this, e);
        } finally {
            close();
            service.closed();
            calls.keySet().forEach(id -> failCall(id, "The client has gone"));
        }
    }

    /** Runs the pusher thread, until it is interrupted or the connection ends. */
    void push() {
        try {
            while (!isClosed()) {
                pushes.take().run();
            }
        } catch (InterruptedException e) {
            LOG.trace("The connection from {} is closed", this);
        } catch (RuntimeException | Error e) {
            LOG.warn("Closing the connection from {}, to which a frame could not be sent", this, e);
        } finally {
            close();
        }
    }

    /** Has the pusher thread run a task. It never waits, and the caller bounds how many it has outstanding. */
    public void post(Runnable task) {
        pushes.add(task);
    }

    /** Does what {@link #post} does for a task that keeps some bytes alive, and returns false if too many are waiting. */
    public boolean offer(int bytes, Runnable task) {
        int weight = Math.max(bytes, MIN_OFFER_BYTES);
        if (isClosed() || offeredBytes.get() >= MAX_OFFERED_BYTES) {
            return false;
        }
        offeredBytes.addAndGet(weight);
        post(() -> {
            task.run();
            offeredBytes.addAndGet(-weight);
        });
        return true;
    }

    /** Writes the answer to a request, unless that is one-way. Only the link's own threads call it. */
    public void answer(Frame request, Frame answer) {
        if (!request.isOneWay()) {
            write(answer.addressed(Frame.ANSWER, request.head().id()));
        }
    }

    /** Writes a one-way request. Only the link's own threads call it. */
    public void tell(Frame request) {
        write(request.addressed(Frame.ONE_WAY, lastCall.incrementAndGet()));
    }

    /**
     * Passes another link's request on to this client, and then its answer back. If no answer comes, the asker gets an error.
     *
     * @param answer turns this client's answer into the asker's
     */
    public void relay(Frame call, Link asker, Frame request, UnaryOperator<Frame> answer) {
        int id = lastCall.incrementAndGet();
        Frame asked = new Frame(request.head(), Map.of(), new byte[0]);
        if (calls.size() >= MAX_CALLS) {
            throw busy();
        }
        Alarms.Alarm timeout = alarms.after(
                TimeUnit.MILLISECONDS.toNanos(CALL_MILLIS), () -> failCall(id, "The client did not answer"));
        calls.put(id, given -> {
            timeout.cancel();
            Frame result = answer.apply(given);
            asker.offer(result.body().length, () -> asker.answer(asked, result));
        });
        if (!offer(call.body().length, () -> write(call.addressed(0, id)))) {
            calls.remove(id);
            timeout.cancel();
            throw busy();
        }
    }

    private Refusal busy() {
        return new Refusal(AnswerCode.BUSY, "The client at " + this + " is not reading what it is sent");
    }

    private void endCall(int id, Frame answer) {
        Consumer<Frame> waiting = calls.remove(id);
        if (waiting != null) {
            waiting.accept(answer);
        }
    }

    private void failCall(int id, String why) {
        endCall(id, Frame.of(AnswerCode.ERROR).withRemark(why));
    }

    private void write(Frame frame) {
        synchronized (out) {
            writeSteps.incrementAndGet();
            try {
                FrameCodec.write(out, frame);
                out.flush();
            } catch (IOException e) {
                LOG.trace("The connection from {} has ended", this, e);
                close();
            } catch (RuntimeException | Error e) {
                // Half a frame may be out, so nothing else can follow it.
                close();
                throw e;
            } finally {
                writeSteps.incrementAndGet();
            }
        }
    }

    long writeSteps() {
        return writeSteps.get();
    }

    void close() {
        CloseHelper.quietClose(socket);
    }

    @Override
    public String toString() {
        return host() + ":" + port();
    }
}
