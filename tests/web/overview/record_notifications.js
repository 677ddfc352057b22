// A headless Chromium has nowhere to show a notification, so this records those that are raised.
window.raised = [];
window.Notification = class {
  static permission = "granted";
  static async requestPermission() {}
  constructor(title) { raised.push(title); }
};
