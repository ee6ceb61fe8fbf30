/** Serves requests on three threads, and has one full collection of a large heap in between. */
public class Collected {
    static volatile Object garbage;

    static void serve() {
        try {
            for (;;) {
                garbage = new byte[256];
                Thread.sleep(3);
            }
        } catch (InterruptedException stopped) {
            return;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Object[] kept = new Object[6_000_000];
        for (int i = 0; i < kept.length; i++)
            kept[(int) (i * 7_368_787L % kept.length)] = new int[2];
        Thread.sleep(500);
        for (int i = 1; i <= 3; i++) {
            Thread thread = new Thread(Collected::serve, "http-exec-" + i);
            thread.setDaemon(true);
            thread.start();
        }
        Thread.sleep(2000);
        long start = System.currentTimeMillis();
        System.gc();
        long pause = System.currentTimeMillis() - start;
        Thread.sleep(1500);
        garbage = kept;
        System.out.printf("{\"pid\":%d,\"at\":%.3f,\"pause_ms\":%d}%n", ProcessHandle.current().pid(), start / 1000.0, pause);
    }
}
