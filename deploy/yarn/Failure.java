// An error whose message is all that the user needs, with the exit status of `weir`.
package weir.yarn;

final class Failure extends Exception {
  private static final long serialVersionUID = 1;

  final int status;

  private Failure(int status, String message) {
    super(message);
    this.status = status;
  }

  /** The same command would be refused again. */
  static Failure usage(String format, Object... values) {
    return new Failure(2, String.format(format, values));
  }

  static Failure of(String format, Object... values) {
    return new Failure(1, String.format(format, values));
  }
}
